"""The small networks that the learners share: compiled inference, matrix products and optimisers."""
