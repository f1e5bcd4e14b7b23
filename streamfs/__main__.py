from streamfs.cli import main

main()
