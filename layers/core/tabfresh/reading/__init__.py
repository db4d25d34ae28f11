"""Reading the site for people: listings, and the rows of a view."""
