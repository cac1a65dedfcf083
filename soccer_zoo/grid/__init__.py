"""Soccer on a grid."""
