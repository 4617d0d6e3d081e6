"""What the user says about faces, clusters and people, and taking it back."""
