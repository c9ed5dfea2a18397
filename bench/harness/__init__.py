"""What is measured, and how: cases, inputs, contenders, timing and the results file."""
