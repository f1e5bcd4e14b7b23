"""Where messages come from: queues and files."""
