"""Setting agents up with the skill, the hooks and the MCP server, and taking exactly that out again."""

from session_close.install.health import HostStatus, status
from session_close.install.plan import Plan, plan_install, plan_uninstall
from session_close.install.steps import carry_out
from session_close.install.targets import AGENTS, choose, repository

__all__ = [
    "AGENTS",
    "HostStatus",
    "Plan",
    "carry_out",
    "choose",
    "plan_install",
    "plan_uninstall",
    "repository",
    "status",
]
