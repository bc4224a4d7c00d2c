"""The ways to grow a tree, among which `TreeBuilder` chooses."""
