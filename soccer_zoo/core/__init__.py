"""What any game needs: the protocol, its three interfaces, the exact model and the viewer."""
