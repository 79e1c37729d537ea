"""The claims of Birnbaum and Shalev-Shwartz (NIPS 2012), as seeded experiments."""
