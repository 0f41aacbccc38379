"""What `serve` is made of: the supervisor, the web server, the embedded broker and the log format."""
