"""Our own durable files, and the journal through which alone memory is written."""
