"""Users' expressions run in a subprocess with an empty environment and limits on time and memory."""
