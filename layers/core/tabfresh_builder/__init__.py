"""Builds Hyper extracts from files, rows and Spark DataFrames. It knows nothing of Tableau's server."""
