# Save this as .github/workflows/tributary.yml in the repository of a Dataform project.
name: Tributary

on: pull_request

permissions:
  contents: read
  pull-requests: write

env:
  # The folder that has workflow_settings.yaml.
  PROJECT: .
  # Where npm finds Tributary, such as git+https://HOST/PATH. Set it as a variable of the repository.
  TRIBUTARY_SOURCE: ${{ vars.TRIBUTARY_SOURCE }}

jobs:
  diff:
    runs-on: ubuntu-latest
    steps:
      # This checks out the result of the merge, whose first parent is the target branch.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Install Tributary and the Dataform CLI
        run: npm install --global "$(npm pack --silent "$TRIBUTARY_SOURCE")" @dataform/cli
      - name: Find the readers that break
        run: tributary diff --base "HEAD^1:$PROJECT" --head "HEAD:$PROJECT" --markdown > "$RUNNER_TEMP/diff.md"
      - name: Show the result
        if: ${{ !cancelled() }}
        run: cat "$RUNNER_TEMP/diff.md" >> "$GITHUB_STEP_SUMMARY"
      # The token of a pull request from a fork may not comment.
      - name: Comment
        if: ${{ !cancelled() && !github.event.pull_request.head.repo.fork }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          if [ -s "$RUNNER_TEMP/diff.md" ]; then
            gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/diff.md" --edit-last --create-if-none
          fi
