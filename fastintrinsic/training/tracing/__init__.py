"""Path-traced views of rooms, yards, still lifes and single objects, with their true albedo."""
