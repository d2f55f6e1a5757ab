"""The instructions of FetchTell-v0: as tokens, and in English."""
