from kappa_tune.cli import main

main()
