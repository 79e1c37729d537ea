from perceptrond.cli.main import main

main()
