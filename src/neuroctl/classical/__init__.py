"""The other feedforward networks: threshold logic, perceptron, Adaline, Hebb, RBF and CMAC."""
