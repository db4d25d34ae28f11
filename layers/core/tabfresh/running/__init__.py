"""What the functions do. Each step reads, asks the policy, and writes, and is safe to repeat."""
