"""The interaction learners: three tables for each agent, bids and payments. No Ray here."""
