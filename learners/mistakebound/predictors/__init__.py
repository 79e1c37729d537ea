"""The served probability: several predictors, and their blend. None of them changes the Perceptron."""
