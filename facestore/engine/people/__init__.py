"""From exact groups to people, with the user's decisions obeyed and a confidence for each face."""
