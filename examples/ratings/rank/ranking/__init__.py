"""How films are ranked."""
