"""One leaderboard over all datasets. It never holds a sample id, a path or a picture."""
