from soneca.cli import main

main()
