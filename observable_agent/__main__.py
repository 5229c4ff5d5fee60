from observable_agent.cli import main

main()
