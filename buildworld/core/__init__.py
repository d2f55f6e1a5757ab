"""What every world shares: turn-taking, the message channel, validation and compilation."""
