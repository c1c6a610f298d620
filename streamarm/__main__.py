from streamarm.cli import main

main()
