"""The entry point of a Hugging Face Space. The same as `observable-agent serve`."""

import os
import sys

from observable_agent.cli import main

if __name__ == "__main__":
    sys.argv[1:1] = ["serve", "--port", os.environ.get("GRADIO_SERVER_PORT", "7860")]
    main()
