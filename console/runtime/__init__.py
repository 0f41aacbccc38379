"""What the processes are made of: the supervisor, the web server, the embedded broker, logs and metrics."""
