"""HCL, the language of OpenTofu and Terraform, edited in place."""
