"""Small games for the learners."""
