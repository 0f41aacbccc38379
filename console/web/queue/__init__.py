"""Pages for workers and their queues."""
