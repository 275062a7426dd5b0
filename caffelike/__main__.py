from caffelike.cli import main

main()
