"""The decomposition methods: each turns a picture into target derivatives and weights."""
