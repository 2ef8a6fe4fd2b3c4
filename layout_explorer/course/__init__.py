"""The exercises of the lessons in notebooks/, which judge an answer by what it means."""
