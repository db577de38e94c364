- id: session-close-check
  name: session-close check
  description: Find conflict markers, a memory file over budget, and paths and identifiers that are gone.
  entry: session-close check
  language: python
  # A line goes stale when the code changes, so it runs on every commit and not only when markdown is staged.
  always_run: true
  pass_filenames: false
  # Otherwise it would run again for each other hook that is installed, such as commit-msg and post-checkout.
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"
