from evidencedesk.cli import main

main()
