- id: session-close-check
  name: session-close check
  description: Find conflict markers, a memory file over budget, and paths and identifiers that are gone.
  entry: session-close check
  language: python
  # A line goes stale when the code changes, so it runs on every commit and not only when markdown is staged.
  always_run: true
  pass_filenames: false
