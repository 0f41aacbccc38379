"""What workers do for targets, and what is live on them."""
