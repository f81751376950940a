from sweep.cli.commands import main

main()
