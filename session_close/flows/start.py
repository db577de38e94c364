"""What a command does before it reads sessions or records."""

from session_close.context import Context


def with_tickets_finished(context: Context) -> Context:
    """Take in the sessions that an end hook had no time for."""
    if context.store.sessions.has_tickets():
        from session_close.flows import missed_sessions

        missed_sessions.finish_tickets(context)
    return context
