"""Where the code is: roots, installed packages, revisions and remote repositories."""
