"""Our learners as RLlib modules, learners and algorithms. Everything that needs Ray or torch is here."""
