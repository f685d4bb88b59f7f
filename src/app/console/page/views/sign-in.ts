import { setTitle } from '../ui/address.js';
import { h, icon } from '../ui/dom.js';
import { ask, keepToken } from '../ui/source.js';

export function signInForm(onSignedIn: () => void): HTMLElement {
  setTitle('Sign in');
  // The field has no name, so the token could not end up in an address even if the form were submitted.
  const field = h('input', { id: 'token', type: 'password', autocomplete: 'current-password', required: '' });
  const problem = h('p', { class: 'problem', role: 'alert' });
  const submit = (event: Event): void => {
    event.preventDefault();
    // Other characters are not allowed in a header, and no valid token has them.
    keepToken(field.value.trim().replace(/[^!-~]/g, '?'));
    ask('state').then(onSignedIn, ({ message }: Error) => {
      keepToken(undefined);
      problem.textContent = message;
      field.select();
    });
  };
  queueMicrotask(() => field.focus());
  return h(
    'main',
    {},
    h(
      'form',
      { class: 'card sign-in', submit },
      h('h1', 'brand', icon('logo'), 'Tributary'),
      h('p', 'muted', 'Sign in with ', h('code', {}, 'console.token'), ' from the configuration.'),
      h('label', { for: 'token' }, 'Token'),
      field,
      problem,
      h('button', 'button primary', 'Sign in'),
    ),
  );
}
