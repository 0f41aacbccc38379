"""What every route shares: strict input, problem documents, authentication, rate limits and paging."""
