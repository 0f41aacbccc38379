"""Where expressions, which select resources by their content and records by their fields."""
