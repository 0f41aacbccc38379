"""REST routes for workers and their queues."""
