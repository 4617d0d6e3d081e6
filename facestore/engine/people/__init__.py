"""From faces to people: a trained scorer groups them, and the user's decisions are applied to the groups."""
