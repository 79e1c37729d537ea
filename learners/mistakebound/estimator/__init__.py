"""What `KernelPerceptron` needs beside the learner: tables, the caller's own labels, and snapshot files."""
