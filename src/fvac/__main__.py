from fvac.cli import main

main()
