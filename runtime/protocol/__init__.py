"""What is said: messages, queries, their replies, and how they are encoded."""
